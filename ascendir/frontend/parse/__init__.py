"""From text to a syntax tree: the preprocessor and the parser."""
