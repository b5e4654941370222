from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower


class Author(models.Model):
    name = models.CharField(max_length=80, unique=True, db_comment="In full")
    born = models.DateField(null=True)
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)


class Shelf(models.Model):
    label = models.SlugField()


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE, related_name="books")
    title = models.TextField(db_index=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    pages = models.PositiveIntegerField(db_default=100)
    published = models.DateTimeField(null=True)
    details = models.JSONField(default=dict)
    tags = ArrayField(models.CharField(max_length=10), default=list)
    shelves = models.ManyToManyField(Shelf)

    class Meta:
        indexes = (
            models.Index(Lower("title"), name="book_lower_title"),
            models.Index(fields=["-price"], condition=models.Q(pages__gt=50), name="book_long"),
        )
        constraints = (
            models.CheckConstraint(condition=models.Q(price__gte=0), name="book_price"),
            models.UniqueConstraint(fields=["author", "title"], name="book_title_once"),
        )
