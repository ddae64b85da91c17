from django.apps import AppConfig


class WiringConfig(AppConfig):
    name = "foureyes"

    def ready(self) -> None:
        from foureyes import wiring

        wiring.connect()
