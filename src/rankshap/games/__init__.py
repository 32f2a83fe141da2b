"""The one place that builds a game and settles its budget."""
