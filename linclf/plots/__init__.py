"""Pictures of data and models. Importing a module here loads matplotlib."""
