"""The other builds of a source, for all of which a rewrite has to hold."""
