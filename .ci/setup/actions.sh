# act runs the workflows that init writes. actionlint checks them, and hands their scripts to shellcheck.
conda_forge actions act=0.2.87 actionlint shellcheck
export PATH="$installed/bin:$PATH"
