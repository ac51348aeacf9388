"""Reading tabular files: CSV, JSON, Parquet and workbooks."""
