"""A database with a folder of files beside it, and short ways to load and inspect it."""

from sqlalchemy import select

from storage import log, products, tables
from storage.files.importer import import_paths
from storage.files.options import ImportOptions
from storage.state import read_state


class Home:
    def __init__(self, database, folder):
        self.database = database
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, *contents, suffix=".csv", **options):
        """Import one file for each text."""
        paths = [self.write(f"{number}{suffix}", text) for number, text in enumerate(contents)]
        return self.load_paths(*paths, **options)

    def load_paths(self, *paths, **options):
        return import_paths(self.database, paths, ImportOptions(**options))

    def change(self, function, *arguments):
        with self.database.write() as connection:
            return function(connection, *arguments)

    def rows(self, table):
        with self.database.read() as connection:
            return connection.execute(select(table).order_by(*table.primary_key)).all()

    def events(self, *names):
        """The named fields of every event, sorted."""
        events = map(log.to_event, self.rows(tables.events))
        return sorted((tuple(getattr(event, name) for name in names) for event in events), key=str)

    def settled(self):
        return sorted((row.kind, row.target, row.type) for row in self.rows(tables.events))

    def products(self, kind):
        with self.database.read() as connection:
            return dict(products.scan(connection, kind))

    def field(self, kind, name):
        return {id_: product.fields[name] for id_, product in self.products(kind).items()}

    def state(self):
        with self.database.read() as connection:
            return read_state(connection)
