"""Everything that touches the machine: git, processes, the box lock, environments, GitHub."""
