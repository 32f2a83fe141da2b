"""A run's tables as a short paper. The page and the manual are set from the same sections."""
