from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from pgmq.install import get_embedded_install_sql


def install_pgmq(_apps: object, schema_editor: BaseDatabaseSchemaEditor) -> None:
    schema_editor.execute(get_embedded_install_sql(), params=None)
    schema_editor.execute("SELECT pgmq.create('commonplace'), pgmq.enable_notify_insert('commonplace', 0)")


class Migration(migrations.Migration):
    """Celery's broker when there is no other: PGMQ as plain SQL, which needs no extension."""

    operations = [
        migrations.RunPython(install_pgmq, lambda _apps, editor: editor.execute("DROP SCHEMA pgmq CASCADE")),
    ]
