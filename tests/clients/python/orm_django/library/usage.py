import datetime
from decimal import Decimal

from django.contrib.auth import authenticate
from django.contrib.auth.models import Group, Permission, User
from django.db import IntegrityError, connection, transaction
from django.db.models import Avg, Count, Exists, F, OuterRef, Q, Subquery, Sum, Window
from django.db.models.functions import Rank, TruncMonth, Upper

from .models import Author, Book, Shelf


def log_in():
    user = User.objects.create_user("reader", "reader@example.com", "secret")
    group = Group.objects.create(name="editors")
    group.permissions.set(Permission.objects.filter(codename__endswith="_book"))
    user.groups.add(group)
    print(sorted(authenticate(username="reader", password="secret").get_all_permissions()))
    assert authenticate(username="reader", password="wrong") is None


def query():
    authors = Author.objects.bulk_create(Author(name=f"Author {n}") for n in range(3))
    start = datetime.datetime(2024, 3, 31, 23, 30, tzinfo=datetime.UTC)
    books = Book.objects.bulk_create(
        Book(
            author=authors[n % 3],
            title=f"Book {n}",
            price=Decimal("2.50") * n,
            published=start + datetime.timedelta(days=20 * n),
            details={"edition": n, "cover": {"colour": "red" if n % 2 else None}},
            tags=[f"tag{n % 2}", "all"],
        )
        for n in range(7)
    )
    Shelf.objects.create(label="new").book_set.add(*books[:3])
    for book in books:
        book.pages = 40 + book.id
    Book.objects.bulk_update(books, ["pages"])
    print(Book.objects.filter(author__name__endswith="1").update(price=F("price") + 1))
    print(Author.objects.update_or_create(name="Early", defaults={"born": start.date()})[1])
    own = Book.objects.filter(author=OuterRef("pk"))
    ordered = Book.objects.order_by("id")
    for rows in (
        ordered.values(),
        ordered.filter(Q(title__icontains="OOK 1") | Q(shelves__label="new")).values("id"),
        ordered.filter(details__cover__colour="red", details__has_key="edition").values("id"),
        ordered.filter(details__contains={"edition": 2}, tags__overlap=["tag0"]).values("id"),
        ordered.filter(published__year=2024, published__month__gt=5).values_list(Upper("title")),
        ordered.values_list(Window(Rank(), partition_by="author", order_by="-price")),
        Book.objects.values(month=TruncMonth("published")).annotate(Sum("price")).order_by("month"),
        Book.objects.order_by("author", "-price").distinct("author").values("title"),
        Author.objects.annotate(n=Count("books")).filter(n__gt=1).order_by("id").values(),
        Author.objects.filter(Exists(own))
        .order_by("id")
        .values_list(Subquery(own.order_by("-price").values("title")[:1])),
        ordered.values_list("title", flat=True).iterator(chunk_size=3),
    ):
        print(list(rows))
    print(Book.objects.aggregate(Avg("price"), Count("author", distinct=True)))
    print([a.books.count() for a in Author.objects.prefetch_related("books").order_by("id")])
    print(authors[0].delete())


def atomic_blocks():
    with transaction.atomic():
        author = Author.objects.select_for_update().get(name="Early")
        try:
            with transaction.atomic():
                Book.objects.create(author=author, title="Undone", price=1)
                Book.objects.create(author=author, title="Negative", price=-1)
        except IntegrityError as error:
            print(error.__cause__.sqlstate)
        Book.objects.create(author=author, title="Kept", price=1)
    with transaction.atomic():
        Book.objects.create(author_id=500, title="Before its author", price=1)
        Author.objects.create(id=500, name="Late")
    try:
        with transaction.atomic():
            Book.objects.create(author_id=501, title="Orphan", price=1)
            print("checked only at the end")
    except IntegrityError as error:
        print(error.__cause__.sqlstate)
    print(list(Book.objects.order_by("id").values_list("title", flat=True)))


def introspect():
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            print(table, connection.introspection.get_sequences(cursor, table))
            print(sorted(connection.introspection.get_constraints(cursor, table).items()))
