from django.contrib.postgres.operations import BtreeGinExtension, TrigramExtension
from django.db import migrations
from pgvector.django import VectorExtension


class Migration(migrations.Migration):
    initial = True

    operations = [
        VectorExtension(),
        TrigramExtension(),
        BtreeGinExtension(),
        migrations.RunSQL("CREATE SEQUENCE graph_change_sequence", "DROP SEQUENCE graph_change_sequence"),
    ]
