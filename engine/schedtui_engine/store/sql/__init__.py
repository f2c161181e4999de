"""The store on SQLite, PostgreSQL and MySQL.

SQLAlchemy makes and changes the schema. For a server it also reads the URL, connects and wraps errors. The statements
of a read or a commit are plain text, because compiling one costs a cold tick far more than running it.
"""
