"""Array routines and compiled kernels that nodes share. There are no nodes here."""
