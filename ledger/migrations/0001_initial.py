import django.db.models.deletion
import ledger.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Log',
            fields=[
                ('id', models.UUIDField(primary_key=True, serialize=False)),
                ('size', models.BigIntegerField(default=0)),
                ('peaks', ledger.fields.BytesField(default=b'')),
                ('key', models.TextField()),
                ('key_changes', models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name='Content',
            fields=[
                ('reference', ledger.fields.ReferenceField(max_length=80, primary_key=True, serialize=False)),
                ('salt', ledger.fields.BytesField()),
                ('raw', ledger.fields.BytesField()),
                ('erased_in', models.BigIntegerField(null=True)),
                ('log', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='contents', to='ledger.log')),
            ],
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('index', models.BigIntegerField()),
                ('raw', ledger.fields.BytesField()),
                ('hashes', ledger.fields.BytesField()),
                ('time', models.DateTimeField()),
                ('kind', models.CharField(max_length=64)),
                ('actor', models.CharField(max_length=64)),
                ('subject', models.CharField(max_length=64)),
                ('log', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='entries', to='ledger.log')),
            ],
            options={
                'indexes': [models.Index(fields=['subject', 'index'], name='ledger_by_subject'), models.Index(fields=['log', 'actor', 'index'], name='ledger_by_actor'), models.Index(fields=['log', 'kind', 'index'], name='ledger_by_kind'), models.Index(fields=['log', 'time', 'index'], name='ledger_by_time')],
                'constraints': [models.UniqueConstraint(fields=('log', 'index'), name='ledger_one_entry_an_index')],
            },
        ),
    ]
