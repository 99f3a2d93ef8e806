"""CGL and CGIED on plain arrays, shared by the regressors and the dynamics."""
