"""AMD's intermediate language for R700 compute shaders."""
