"""Django's SQLite engine, made to refuse work once its files are deleted or replaced."""
