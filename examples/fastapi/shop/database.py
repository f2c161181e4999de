import os
from datetime import date, datetime
from pathlib import Path

from sqlalchemy import ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, sessionmaker

engine = create_engine(os.environ.get("DATABASE_URL", f"sqlite:///{Path(__file__).parents[1] / 'shop.db'}"))
Session = sessionmaker(engine, expire_on_commit=False)


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Customer(Base):
    __tablename__ = "customers"

    name: Mapped[str]
    zone: Mapped[str]
    syncs: Mapped[int] = mapped_column(default=0)


class Digest(Base):
    __tablename__ = "digests"

    customer_id: Mapped[int] = mapped_column(ForeignKey(Customer.id))
    day: Mapped[date]


class CustomerCount(Base):
    __tablename__ = "customer_counts"

    at: Mapped[datetime]
    customers: Mapped[int]


if __name__ == "__main__":
    Base.metadata.create_all(engine)
