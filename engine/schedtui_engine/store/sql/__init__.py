"""The store on SQLite, PostgreSQL and MySQL. SQLAlchemy builds each statement once, and the driver runs it."""
