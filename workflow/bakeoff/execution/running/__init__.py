"""Starting, guarding and watching a run."""
