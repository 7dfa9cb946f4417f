"""Tables that are visited a part at a time: large files and Dask DataFrames."""
