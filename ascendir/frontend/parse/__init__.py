"""From text to a typed syntax tree, through libclang."""
