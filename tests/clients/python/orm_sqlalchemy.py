"""Uses the database at the given URL through SQLAlchemy and Alembic, and prints what it finds."""

import datetime
import decimal
import enum
import sys
import uuid

import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql


class Genre(enum.Enum):
    novel = "novel"
    poetry = "poetry"


class Base(orm.DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "author"
    __table_args__ = (
        sa.Index("author_lower_name", sa.text("lower(name)"), unique=True),
        {"comment": "Those who write"},
    )
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String(50), nullable=False, server_default="anonymous", comment="In full")
    token = sa.Column(sa.Uuid, unique=True)
    born = sa.Column(sa.Date)
    added = sa.Column(sa.DateTime(timezone=True), server_default=sa.func.now())
    books = orm.relationship("Book", back_populates="author", order_by="Book.id")


class Book(Base):
    __tablename__ = "book"
    __table_args__ = (
        sa.CheckConstraint("price > 0", name="book_price_positive"),
        sa.UniqueConstraint("author_id", "title", name="book_title_once"),
        sa.Index("book_in_print", "title", postgresql_where=sa.text("in_print")),
        {"schema": "shelf"},
    )
    id = sa.Column(sa.BigInteger, sa.Identity(start=10), primary_key=True)
    author_id = sa.Column(sa.ForeignKey("author.id", ondelete="CASCADE"), index=True)
    title = sa.Column(sa.Text, nullable=False)
    genre = sa.Column(sa.Enum(Genre, schema="shelf"))
    price = sa.Column(sa.Numeric(6, 2))
    doubled = sa.Column(sa.Numeric, sa.Computed("price * 2", persisted=True))
    in_print = sa.Column(sa.Boolean, server_default=sa.true())
    tags = sa.Column(postgresql.ARRAY(sa.Text))
    details = sa.Column(postgresql.JSONB)
    cover = sa.Column(sa.LargeBinary)
    reading_time = sa.Column(sa.Interval)
    author = orm.relationship(Author, back_populates="books")


def create(engine):
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateSchema("shelf"))
    for _ in range(2):
        Base.metadata.create_all(engine)
    with orm.Session(engine) as session, session.begin():
        for n in range(3):
            books = [
                Book(
                    title=f"Book {n}.{i}",
                    genre=list(Genre)[i % 2],
                    price=decimal.Decimal("4.25") * (i + 1),
                    tags=[f"tag{i}", "all"],
                    details={"pages": 100 * i, "notes": [None, "é"]},
                    cover=bytes([0, i, 255]),
                    reading_time=datetime.timedelta(hours=i),
                )
                for i in range(n + 1)
            ]
            born = datetime.date(1900 + n, 2, 28)
            session.add(Author(name=f"Author {n}", token=uuid.UUID(int=n), born=born, books=books))


def query(engine):
    rank = sa.func.rank().over(partition_by=Book.author_id, order_by=Book.price.desc())
    totals = sa.select(Book.author_id, sa.func.sum(Book.price).label("total"))
    totals = totals.group_by(Book.author_id).cte()
    upsert = postgresql.insert(Author).values(name="Renamed", token=uuid.UUID(int=0))
    renamed = {"name": upsert.excluded.name}
    upsert = upsert.on_conflict_do_update(index_elements=["token"], set_=renamed)
    statements = [
        sa.select(Book.__table__).order_by(Book.id),
        sa.select(Book.title, rank).order_by(Book.id).limit(4).offset(1),
        sa.select(Author.name, totals.c.total).join(totals).order_by(totals.c.total),
        sa.select(Book.id).where(Book.tags.contains(["tag1"])).order_by(Book.id),
        sa.select(Book.id).where(Book.details["pages"].as_integer() > 100),
        sa.select(Author.id).where(Author.books.any(Book.genre == Genre.poetry)).order_by("id"),
        sa.select(Author.id).where(Author.name.ilike("%OR 1"), Author.id.in_([1, 2])),
        upsert.returning(Author.id, Author.name),
        sa.update(Book).where(Book.id == 10).values(price=Book.price + 1).returning(Book.doubled),
        sa.delete(Author).where(Author.id == 2).returning(Author.born),
    ]
    with orm.Session(engine) as session, session.begin():
        for statement in statements:
            print(session.execute(statement).all())
        try:
            with session.begin_nested():
                session.add(Book(title="Free", price=0))
        except sa.exc.IntegrityError as error:
            print(error.orig.sqlstate, error.orig.diag.constraint_name)
        for load in (orm.joinedload, orm.selectinload):
            authors = sa.select(Author).options(load(Author.books)).order_by(Author.id)
            for author in session.scalars(authors).unique():
                print(author.name, [book.title for book in author.books])


def reflect(engine):
    inspector = sa.inspect(engine)
    print(inspector.default_schema_name, inspector.get_schema_names(), inspector.get_enums("*"))
    for schema in (None, "shelf"):
        print(inspector.get_view_names(schema), sorted(inspector.get_sequence_names(schema)))
        for table in sorted(inspector.get_table_names(schema)):
            for describe in (
                inspector.get_columns,
                inspector.get_pk_constraint,
                inspector.get_foreign_keys,
                inspector.get_indexes,
                inspector.get_unique_constraints,
                inspector.get_check_constraints,
                inspector.get_table_comment,
            ):
                print(table, describe(table, schema))
        metadata = sa.MetaData()
        metadata.reflect(engine, schema, views=True)
        for table in metadata.sorted_tables:
            print(sa.schema.CreateTable(table).compile(engine))


def upgrade(op):
    op.add_column("author", sa.Column("rating", sa.SmallInteger, server_default="3"))
    op.alter_column("author", "name", type_=sa.String(80), server_default=None)
    op.alter_column("author", "born", new_column_name="birthday", nullable=True)
    op.drop_column("book", "cover", schema="shelf")
    op.drop_constraint("book_title_once", "book", schema="shelf")
    op.create_table(
        "review",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("book_id", sa.BigInteger, sa.ForeignKey("shelf.book.id"), nullable=False),
    )
    op.create_index("review_book", "review", ["book_id"])
    op.execute("UPDATE author SET rating = 5 WHERE id = 1")


def upgraded_model():
    metadata = sa.MetaData()
    author, book = (model.__table__.to_metadata(metadata) for model in (Author, Book))
    author.append_column(sa.Column("rating", sa.SmallInteger, server_default="3"))
    name = sa.Column("name", sa.String(80), nullable=False, comment="In full")
    author.append_column(name, replace_existing=True)
    author.append_column(sa.Column("birthday", sa.Date, key="born"), replace_existing=True)
    book._columns.remove(book.c.cover)
    book.constraints = {c for c in book.constraints if c.name != "book_title_once"}
    sa.Table(
        "review",
        metadata,
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("book_id", sa.BigInteger, sa.ForeignKey("shelf.book.id"), nullable=False),
        sa.Index("review_book", "book_id"),
    )
    return metadata


def migrate(engine):
    options = {"include_schemas": True, "compare_server_default": True}
    with engine.begin() as connection:
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, Base.metadata) == []
        assert compare_metadata(context, upgraded_model()) != []
        upgrade(Operations(context))
        differences = compare_metadata(context, upgraded_model())
        assert differences == [], differences
        print(connection.execute(sa.text("SELECT id, rating FROM author ORDER BY id")).all())


def main(url):
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg"))
    for step in (create, query, reflect, migrate, reflect):
        step(engine)
    upgraded_model().drop_all(engine)
    assert sa.inspect(engine).get_table_names() == []


if __name__ == "__main__":
    main(sys.argv[1])
