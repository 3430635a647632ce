// Copies and the cube's calls, where they are more than a row.
