from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("graph", "0009_live_totals")]

    operations = [
        migrations.AddIndex("change", models.Index(fields=["space", "agent", "-id"], name="change_by_agent")),
        migrations.AddIndex(
            "change", models.Index(fields=["space", "username", "-id"], name="change_by_user")
        ),
        migrations.AddIndex("change", models.Index(fields=["space", "created_at"], name="change_by_time")),
    ]
