"""The researcher's side of the API, behind `editrank submit`."""
