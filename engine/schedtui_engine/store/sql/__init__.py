"""The store on SQLite, PostgreSQL and MySQL.

SQLAlchemy reads the URL, connects, wraps errors, and makes and changes the schema. The statements of a read or a commit
are plain text, because compiling one costs a cold tick far more than running it.
"""
