from django.db import migrations, models


def add_rows(apps, _editor):
    writer = apps.get_model("library", "Writer").objects.create(name="Early")
    apps.get_model("library", "Book").objects.create(author=writer, name="Old", price=3, isbn="1")


class Migration(migrations.Migration):
    operations = (
        migrations.CreateModel(
            "Writer",
            [
                ("id", models.AutoField(primary_key=True)),
                ("name", models.CharField(max_length=20)),
            ],
        ),
        migrations.CreateModel(
            "Book",
            [
                ("id", models.BigAutoField(primary_key=True)),
                ("author", models.ForeignKey("library.Writer", models.CASCADE)),
                ("name", models.CharField(max_length=30, db_index=True)),
                ("price", models.IntegerField(null=True)),
                ("isbn", models.CharField(max_length=13, unique=True)),
            ],
            options={"unique_together": {("author", "isbn")}},
        ),
        migrations.RunPython(add_rows, migrations.RunPython.noop),
    )
