# A real MLflow server for the callback's test. Its pyarrow and pandas also write Parquet files.
name: trainer-mlflow
channels:
  - conda-forge
dependencies:
  - python=3.12
  - mlflow=3
