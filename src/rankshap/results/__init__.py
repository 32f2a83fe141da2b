"""An explanation as data, its stored formats, and comparisons between explanations."""
