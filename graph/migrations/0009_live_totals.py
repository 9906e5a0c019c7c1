import django.db.models.deletion
from django.db import migrations, models

COUNT = """
    INSERT INTO graph_livetotals (space_id, entities, observations, relations)
    SELECT s.id,
        (SELECT count(*) FROM graph_entityversion WHERE space_id = s.id AND retired_by_id IS NULL AND NOT placeholder),
        (SELECT count(*) FROM graph_observationversion WHERE space_id = s.id AND retired_by_id IS NULL),
        (SELECT count(*) FROM graph_relationversion WHERE space_id = s.id AND retired_by_id IS NULL)
    FROM graph_space s
"""


class Migration(migrations.Migration):
    dependencies = [
        ("graph", "0008_reverts_and_verified"),
    ]

    operations = [
        migrations.CreateModel(
            name="LiveTotals",
            fields=[
                (
                    "space",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="graph.space",
                    ),
                ),
                ("entities", models.BigIntegerField(help_text="Without placeholders.")),
                ("observations", models.BigIntegerField()),
                ("relations", models.BigIntegerField()),
            ],
            options={
                "verbose_name_plural": "live totals",
            },
        ),
        migrations.RunSQL(COUNT, migrations.RunSQL.noop),
    ]
