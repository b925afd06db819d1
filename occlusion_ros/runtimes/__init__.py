"""From a model's name to its file, and the ways to run one."""
