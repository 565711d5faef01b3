# Go, for the tests of the Go runner. They need no C compiler, so this is the build without cgo.
conda_forge go 'go-nocgo=1.26'
export PATH="$installed/bin:$PATH"
