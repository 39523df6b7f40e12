"""Files of AMD assembly."""
