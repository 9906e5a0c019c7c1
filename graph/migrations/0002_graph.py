import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import pgvector.django.halfvec
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("graph", "0001_extensions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Entity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "entities",
            },
        ),
        migrations.CreateModel(
            name="Space",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.CharField(
                        max_length=64,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9_-]{0,63}\\Z",
                                "A space's name is 1 to 64 letters, digits, hyphens and underscores, and starts with a letter or digit.",
                            )
                        ],
                    ),
                ),
                ("description", models.TextField(blank=True)),
                (
                    "language",
                    models.CharField(
                        default="english",
                        help_text="The Postgres text-search configuration that stems words.",
                        max_length=64,
                    ),
                ),
                (
                    "half_life_days",
                    models.FloatField(
                        default=30,
                        help_text="How long a relation's confidence takes to halve, unless it is reinforced.",
                        validators=[django.core.validators.MinValueValidator(0.001)],
                    ),
                ),
                (
                    "needs_review",
                    models.BooleanField(default=False, help_text="Agents' writes wait for a curator."),
                ),
                (
                    "secret_policy",
                    models.CharField(
                        choices=[
                            ("flag", "Store it, and flag it"),
                            ("hold", "Hold it for review"),
                            ("refuse", "Refuse it"),
                        ],
                        default="flag",
                        help_text="What happens to text that looks like a credential.",
                        max_length=16,
                    ),
                ),
                (
                    "logs_missed_queries",
                    models.BooleanField(default=True, help_text="Keep the queries that found nothing."),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "private_to",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="private_space",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ("slug",),
            },
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="graph.space"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RateWindow",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("used", models.IntegerField()),
                ("ends_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.UUIDField(verbose_name="operation id")),
                ("operation", models.CharField(max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("applied", "Applied"),
                            ("pending", "Pending"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("sequence", models.BigIntegerField(null=True, unique=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("applied_at", models.DateTimeField(null=True)),
                ("username", models.TextField()),
                (
                    "agent",
                    models.TextField(blank=True, help_text="The token's label, or else the client's name."),
                ),
                ("client", models.TextField(blank=True)),
                ("run", models.TextField(blank=True)),
                (
                    "door",
                    models.CharField(
                        choices=[
                            ("mcp", "MCP"),
                            ("rest", "REST"),
                            ("admin", "Admin"),
                            ("command", "Command"),
                        ],
                        max_length=16,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("counts", models.JSONField(default=dict)),
                ("details", models.JSONField(default=dict)),
                ("proposal", models.JSONField(null=True)),
                ("reviewer", models.TextField(blank=True)),
                ("reviewed_at", models.DateTimeField(null=True)),
                (
                    "verdict",
                    models.TextField(blank=True, help_text="Why it was held or rejected, or why it failed."),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="changes",
                        to="graph.space",
                    ),
                ),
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
                (
                    "made_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "retired_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "entity",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="passages",
                        to="graph.entity",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
                (
                    "observation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="passages",
                        to="graph.observation",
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
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("active",), name="one_active_model_and_one_next")
                ],
            },
        ),
        migrations.CreateModel(
            name="EntityVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(db_collation="C", max_length=64, verbose_name="id")),
                ("number", models.PositiveIntegerField(default=1, verbose_name="version")),
                ("name", models.CharField(blank=True, max_length=512)),
                ("entity_type", models.CharField(blank=True, max_length=512, verbose_name="type")),
                (
                    "aliases",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=512), blank=True, default=list, size=None
                    ),
                ),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("placeholder", models.BooleanField(default=False)),
                ("position", models.BigIntegerField()),
                (
                    "merged_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), blank=True, default=list, size=None
                    ),
                ),
                (
                    "identity",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="versions",
                        to="graph.entity",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "retired_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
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
        migrations.CreateModel(
            name="Scan",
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
                (
                    "sequence",
                    models.BigIntegerField(
                        default=0, help_text="The last change that was scanned with its vectors."
                    ),
                ),
                ("queued_at", models.DateTimeField(null=True)),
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
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("reader", "Reader"), ("writer", "Writer"), ("curator", "Curator")],
                        default="writer",
                        max_length=16,
                    ),
                ),
                ("username", models.CharField(max_length=150, unique=True)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "invited_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="graph.space",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="entity",
            name="space",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="graph.space"
            ),
        ),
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
                (
                    "passage",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="embeddings",
                        to="graph.passage",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="embeddings",
                        to="graph.embeddingmodel",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("reader", "Reader"), ("writer", "Writer"), ("curator", "Curator")],
                        max_length=16,
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="graph.space",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MissedQuery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("query", models.TextField()),
                ("author", models.TextField()),
                ("asked_at", models.DateTimeField()),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "missed queries",
            },
        ),
        migrations.CreateModel(
            name="ReadCount",
            fields=[
                (
                    "observation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="reads",
                        serialize=False,
                        to="graph.observation",
                    ),
                ),
                ("count", models.PositiveBigIntegerField()),
                ("last_read_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ObservationVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(db_collation="C", max_length=64, verbose_name="id")),
                ("number", models.PositiveIntegerField(default=1, verbose_name="version")),
                ("text", models.TextField(blank=True)),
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
                        default="fact",
                        max_length=16,
                    ),
                ),
                ("key", models.UUIDField(editable=False)),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=512), blank=True, default=list, size=None
                    ),
                ),
                ("source", models.TextField(blank=True)),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("observed_at", models.DateTimeField()),
                (
                    "author",
                    models.TextField(
                        help_text="Who wrote this text. Pinning, tagging or moving it changes no author."
                    ),
                ),
                (
                    "replaces",
                    models.TextField(
                        blank=True, help_text="The id of the observation that this one superseded."
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
                ("disputed", models.BooleanField(default=False)),
                ("verified_by", models.TextField(blank=True)),
                ("verified_at", models.DateTimeField(blank=True, null=True)),
                ("review_by", models.DateField(blank=True, null=True)),
                (
                    "secret",
                    models.TextField(
                        blank=True, help_text="The kind of credential that the text looks like."
                    ),
                ),
                (
                    "entity",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="observations",
                        to="graph.entity",
                    ),
                ),
                (
                    "identity",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="versions",
                        to="graph.observation",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "retired_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Relation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="graph.space"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RelationVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(db_collation="C", max_length=64, verbose_name="id")),
                ("number", models.PositiveIntegerField(default=1, verbose_name="version")),
                ("relation_type", models.CharField(blank=True, max_length=512, verbose_name="type")),
                ("strength", models.FloatField(blank=True, null=True)),
                ("confidence", models.FloatField(blank=True, null=True)),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("reinforced_at", models.DateTimeField()),
                (
                    "identity",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="versions",
                        to="graph.relation",
                    ),
                ),
                (
                    "made_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "retired_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.change",
                        to_field="sequence",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="outgoing",
                        to="graph.entity",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="incoming",
                        to="graph.entity",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Suggestion",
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
                        choices=[("duplicate", "Duplicate"), ("conflict", "Conflict")], max_length=16
                    ),
                ),
                ("first", models.BigIntegerField()),
                ("second", models.BigIntegerField()),
                ("score", models.FloatField()),
                ("why", models.TextField()),
                ("dismissed", models.BooleanField(default=False)),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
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
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("reader", "Reader"), ("writer", "Writer"), ("curator", "Curator")],
                        default="writer",
                        max_length=16,
                    ),
                ),
                (
                    "label",
                    models.CharField(help_text="The agent's name, shown on its writes.", max_length=512),
                ),
                ("digest", models.CharField(editable=False, max_length=64, null=True, unique=True)),
                ("grant_id", models.UUIDField(editable=False, null=True, unique=True)),
                (
                    "home_only",
                    models.BooleanField(default=False, help_text="It cannot open the user's other spaces."),
                ),
                (
                    "needs_review",
                    models.BooleanField(default=False, help_text="Its writes wait for a curator."),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(editable=False, null=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                ("run", models.CharField(blank=True, editable=False, max_length=32)),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="graph.space",
                        verbose_name="home space",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="change",
            name="token",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="changes",
                to="graph.token",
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
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LiveName",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(blank=True, max_length=512)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="live_names",
                        to="graph.entityversion",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="graph.space",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        models.F("space"),
                        models.Func(
                            output_field=models.TextField(),
                            template="left(lower(regexp_replace(normalize(\"text\", NFKD), '[^[:alnum:]+#]', '', 'g')), 200)",
                        ),
                        name="name_by_key",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("space", "text"), name="one_entity_per_name")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=models.Index(
                condition=models.Q(("retired_by__isnull", False)),
                fields=["retired_by"],
                name="entityversion_retired",
            ),
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=models.Index(fields=["space", "position"], name="entity_in_order"),
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=models.Index(fields=["space", "name"], name="entity_history_by_name"),
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=models.Index(
                condition=models.Q(("retired_by", None)),
                fields=["space", "entity_type"],
                name="entity_by_type",
            ),
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), models.Q(("aliases", []), _negated=True)),
                fields=["space"],
                name="entity_with_aliases",
            ),
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.text.Lower("name"), "gin_trgm_ops"
                ),
                condition=models.Q(("retired_by", None)),
                gin_pending_list_limit=64,
                name="entity_name_substring",
            ),
        ),
        migrations.AddIndex(
            model_name="entityversion",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.text.Lower("entity_type"), "gin_trgm_ops"
                ),
                condition=models.Q(("retired_by", None)),
                gin_pending_list_limit=64,
                name="entity_type_substring",
            ),
        ),
        migrations.AddConstraint(
            model_name="entityversion",
            constraint=models.UniqueConstraint(
                fields=("space", "uid", "number"), name="entityversion_numbered"
            ),
        ),
        migrations.AddConstraint(
            model_name="entityversion",
            constraint=models.UniqueConstraint(
                fields=("identity", "retired_by"), name="entityversion_one_live", nulls_distinct=False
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
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("space", "user"), name="one_role_per_space"),
        ),
        migrations.AddIndex(
            model_name="missedquery",
            index=models.Index(fields=["space", "-asked_at"], name="missed_newest_first"),
        ),
        migrations.AddField(
            model_name="readcount",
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
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by__isnull", False)),
                fields=["retired_by"],
                name="observationversion_retired",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(fields=["entity", "identity"], name="observation_by_entity"),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None)),
                fields=["space", "identity"],
                name="observation_in_order",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(fields=["space", "observed_at"], name="observation_by_time"),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(fields=["space", "made_by"], name="observation_by_change"),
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
        migrations.AddIndex(
            model_name="observationversion",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.indexes.OpClass(
                    django.db.models.functions.text.Lower("text"), "gin_trgm_ops"
                ),
                condition=models.Q(("retired_by", None)),
                gin_pending_list_limit=64,
                name="observation_substring",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("retired_by", None), models.Q(("tags", []), _negated=True)),
                fields=["tags"],
                name="observation_by_tag",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), models.Q(("kind", "fact"), _negated=True)),
                fields=["space", "kind", "key"],
                name="observation_by_kind",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("retired_by", None), ("kind", "mem0")),
                fields=["metadata"],
                name="observation_by_mem0_scope",
                opclasses=["jsonb_path_ops"],
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), ("pinned", True)),
                fields=["space"],
                name="observation_pinned",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), ("disputed", True)),
                fields=["space"],
                name="observation_disputed",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), ("verified_at__isnull", False)),
                fields=["space"],
                name="observation_verified",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), models.Q(("secret", ""), _negated=True)),
                fields=["space"],
                name="observation_secret",
            ),
        ),
        migrations.AddIndex(
            model_name="observationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None), ("review_by__isnull", False)),
                fields=["space", "review_by"],
                name="observation_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="observationversion",
            constraint=models.UniqueConstraint(
                fields=("space", "uid", "number"), name="observationversion_numbered"
            ),
        ),
        migrations.AddConstraint(
            model_name="observationversion",
            constraint=models.UniqueConstraint(
                fields=("identity", "retired_by"), name="observationversion_one_live", nulls_distinct=False
            ),
        ),
        migrations.AddConstraint(
            model_name="observationversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired_by", None)),
                fields=("entity", "key"),
                name="observation_stored_once",
            ),
        ),
        migrations.AddIndex(
            model_name="relationversion",
            index=models.Index(
                condition=models.Q(("retired_by__isnull", False)),
                fields=["retired_by"],
                name="relationversion_retired",
            ),
        ),
        migrations.AddIndex(
            model_name="relationversion",
            index=models.Index(
                condition=models.Q(("retired_by", None)),
                fields=["space", "identity"],
                name="relation_in_order",
            ),
        ),
        migrations.AddConstraint(
            model_name="relationversion",
            constraint=models.UniqueConstraint(
                fields=("space", "uid", "number"), name="relationversion_numbered"
            ),
        ),
        migrations.AddConstraint(
            model_name="relationversion",
            constraint=models.UniqueConstraint(
                fields=("identity", "retired_by"), name="relationversion_one_live", nulls_distinct=False
            ),
        ),
        migrations.AddConstraint(
            model_name="relationversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired_by", None)),
                fields=("source", "target", "relation_type"),
                name="relation_stored_once",
            ),
        ),
        migrations.AddIndex(
            model_name="suggestion",
            index=models.Index(fields=["kind", "second"], name="suggestion_by_second"),
        ),
        migrations.AddIndex(
            model_name="suggestion",
            index=models.Index(fields=["space", "kind", "-score", "id"], name="suggestion_best_first"),
        ),
        migrations.AddConstraint(
            model_name="suggestion",
            constraint=models.UniqueConstraint(fields=("kind", "first", "second"), name="suggested_once"),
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
            model_name="change",
            index=models.Index(fields=["space", "applied_at"], name="change_as_of"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["space", "-id"], name="change_newest_first"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["space", "run"], name="change_by_run"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["space", "agent", "-id"], name="change_by_agent"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["space", "username", "-id"], name="change_by_user"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["space", "created_at"], name="change_by_time"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("operation__in", ("revert", "revert_activity"))),
                fields=["space", "sequence"],
                name="change_reverts",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("status", "applied"), _negated=True),
                fields=["space", "status"],
                name="change_awaiting_curator",
            ),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.UniqueConstraint(fields=("space", "uid"), name="operation_recorded_once"),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("applied_at__isnull", False), ("sequence__isnull", False), ("status", "applied")
                    ),
                    models.Q(
                        models.Q(("status", "applied"), _negated=True),
                        ("applied_at", None),
                        ("sequence", None),
                    ),
                    _connector="OR",
                ),
                name="only_applied_changes_are_ordered",
            ),
        ),
        migrations.AddIndex(
            model_name="embeddingjob",
            index=models.Index(fields=["due_at"], name="job_due_first"),
        ),
        migrations.AddIndex(
            model_name="embeddingjob",
            index=models.Index(fields=["space", "passage"], name="job_newest_first"),
        ),
        migrations.AddIndex(
            model_name="readcount",
            index=models.Index(fields=["space", "-count"], name="most_read_first"),
        ),
        # Keeps both in the row where they fit: reading them from TOAST would triple a scan's time.
        migrations.RunSQL(
            "ALTER TABLE graph_embedding ALTER vector SET STORAGE MAIN, ALTER token_bits SET STORAGE MAIN",
            migrations.RunSQL.noop,
        ),
    ]
