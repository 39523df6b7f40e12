"""What the user has said, in flags, directives and settings, and what the build says."""
