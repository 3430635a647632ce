// The vector unit's calls, where they are more than a row.
