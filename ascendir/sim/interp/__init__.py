"""The scalar unit: a function compiled to closures, which issue instructions to the pipes."""
