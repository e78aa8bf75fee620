"""A folder of model files, solved and written up as a static site."""
