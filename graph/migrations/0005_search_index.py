import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import pgvector.django.halfvec
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("graph", "0004_suggestions"),
    ]

    operations = [
        migrations.DeleteModel("Embedding"),
        migrations.DeleteModel("Passage"),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "live",
                    models.BooleanField(
                        help_text="Whether the passage is, which keeps history out of the HNSW index."
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField(editable=False)),
                ("token_bits", models.BinaryField(help_text="The signs of each token's vector.", null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("fact", "Fact"),
                            ("mem0", "Mem0 memory"),
                            ("note", "Vault note"),
                            ("document", "Document"),
                            ("session", "Saved session"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "start",
                    models.PositiveIntegerField(
                        help_text="Where it begins in the observation, in characters."
                    ),
                ),
                ("subject", models.TextField(help_text="The entity's name.")),
                ("text", models.TextField()),
                (
                    "terms",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(db_collation="C"), size=None
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="EmbeddingModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("spec", models.JSONField(help_text="The settings that chose it, without the API key.")),
                ("width", models.PositiveIntegerField()),
                ("active", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "space",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="graph.space",
                    ),
                ),
                ("sequence", models.BigIntegerField(default=0, help_text="The last change that is counted.")),
                ("passages", models.BigIntegerField(default=0)),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.CreateModel(
            name="TermCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("term", models.TextField(db_collation="C")),
                ("passages", models.BigIntegerField()),
            ],
        ),
        migrations.AddIndex(
            model_name="livename",
            index=models.Index(
                models.F("space"),
                models.Func(
                    output_field=models.TextField(),
                    template="left(lower(regexp_replace(normalize(\"text\", NFKD), '[^[:alnum:]+#]', '', 'g')), 200)",
                ),
                name="name_by_key",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(fields=["space", "observed_at"], name="observation_by_time"),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                models.F("space"),
                django.db.models.functions.text.Left("source", 200),
                models.F("identity"),
                condition=models.Q(("source", ""), _negated=True),
                name="observation_by_source",
            ),
        ),
        migrations.AddField(
            model_name="embedding",
            name="space",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="graph.space",
            ),
        ),
        migrations.CreateModel(
            name="EmbeddingJob",
            fields=[
                (
                    "passage",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="job",
                        serialize=False,
                        to="graph.passage",
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        help_text="A worker claims it by moving this forward.",
                    ),
                ),
                (
                    "refusals",
                    models.PositiveIntegerField(
                        db_default=0, help_text="How often the model refused this text."
                    ),
                ),
                ("error", models.TextField(db_default="")),
            ],
        ),
        migrations.AddField(
            model_name="passage",
            name="entity",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="passages",
                to="graph.entity",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="made_by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="graph.change",
                to_field="sequence",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="observation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="passages",
                to="graph.observation",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="retired_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="graph.change",
                to_field="sequence",
            ),
        ),
        migrations.AddField(
            model_name="passage",
            name="space",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="graph.space",
            ),
        ),
        migrations.AddField(
            model_name="embedding",
            name="passage",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="embeddings",
                to="graph.passage",
            ),
        ),
        migrations.AddConstraint(
            model_name="embeddingmodel",
            constraint=models.UniqueConstraint(fields=("active",), name="one_active_model_and_one_next"),
        ),
        migrations.AddField(
            model_name="embedding",
            name="model",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="embeddings",
                to="graph.embeddingmodel",
            ),
        ),
        migrations.AddField(
            model_name="termcount",
            name="space",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="graph.space",
            ),
        ),
        migrations.AddField(
            model_name="embeddingjob",
            name="space",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="graph.space",
            ),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(
                condition=models.Q(("retired_by__isnull", False)),
                fields=["retired_by"],
                name="passage_retired",
            ),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["entity", "id"], name="passage_by_entity"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=models.Index(fields=["space", "made_by"], name="passage_by_space"),
        ),
        migrations.AddIndex(
            model_name="passage",
            index=django.contrib.postgres.indexes.GinIndex(
                fields=["space", "terms"], gin_pending_list_limit=64, name="passage_by_term"
            ),
        ),
        migrations.AddIndex(
            model_name="embedding",
            index=models.Index(fields=["model", "space"], name="embedding_by_space"),
        ),
        migrations.AddConstraint(
            model_name="embedding",
            constraint=models.UniqueConstraint(fields=("passage", "model"), name="one_vector_per_model"),
        ),
        migrations.AddIndex(
            model_name="termcount",
            index=models.Index(
                models.F("space"),
                django.db.models.functions.text.Reverse("term"),
                condition=models.Q(("term__startswith", "@")),
                name="name_word_by_end",
            ),
        ),
        migrations.AddConstraint(
            model_name="termcount",
            constraint=models.UniqueConstraint(fields=("space", "term"), name="term_counted_once"),
        ),
        migrations.AddIndex(
            model_name="embeddingjob",
            index=models.Index(fields=["due_at"], name="job_due_first"),
        ),
        migrations.AddIndex(
            model_name="embeddingjob",
            index=models.Index(fields=["space", "passage"], name="job_newest_first"),
        ),
        # Keeps both in the row where they fit: reading them from TOAST would triple a scan's time.
        migrations.RunSQL(
            "ALTER TABLE graph_embedding ALTER vector SET STORAGE MAIN, ALTER token_bits SET STORAGE MAIN",
            migrations.RunSQL.noop,
        ),
    ]
