"""From a job to its verdict."""
