from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models
from django.db.models.functions import Lower


class Migration(migrations.Migration):
    dependencies = (
        ("library", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    )
    operations = (
        migrations.RenameModel("Writer", "Author"),
        migrations.AlterField("Author", "id", models.BigAutoField(primary_key=True)),
        migrations.AlterField("Author", "name", models.CharField(max_length=80, unique=True, db_comment="In full")),
        migrations.AddField("Author", "born", models.DateField(null=True)),
        migrations.AddField(
            "Author",
            "user",
            models.OneToOneField(settings.AUTH_USER_MODEL, models.SET_NULL, null=True),
        ),
        migrations.CreateModel("Shelf", [("id", models.BigAutoField(primary_key=True)), ("label", models.SlugField())]),
        migrations.AlterUniqueTogether("Book", set()),
        migrations.RemoveField("Book", "isbn"),
        migrations.RenameField("Book", "name", "title"),
        migrations.AlterField("Book", "title", models.TextField(db_index=True)),
        migrations.AlterField("Book", "price", models.DecimalField(max_digits=8, decimal_places=2, default=0), False),
        migrations.AlterField(
            "Book",
            "author",
            models.ForeignKey("library.Author", models.CASCADE, related_name="books"),
        ),
        migrations.AddField("Book", "pages", models.PositiveIntegerField(db_default=100)),
        migrations.AddField("Book", "published", models.DateTimeField(null=True)),
        migrations.AddField("Book", "details", models.JSONField(default=dict)),
        migrations.AddField("Book", "tags", ArrayField(models.CharField(max_length=10), default=list)),
        migrations.AddField("Book", "shelves", models.ManyToManyField("library.Shelf")),
        migrations.AddIndex("Book", models.Index(Lower("title"), name="book_lower_title")),
        migrations.AddIndex(
            "Book",
            models.Index(fields=["-price"], condition=models.Q(pages__gt=50), name="book_long"),
        ),
        migrations.AddConstraint("Book", models.CheckConstraint(condition=models.Q(price__gte=0), name="book_price")),
        migrations.AddConstraint("Book", models.UniqueConstraint(fields=["author", "title"], name="book_title_once")),
    )
