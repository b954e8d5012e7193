from .models import Patient


class Diary:
    def __init__(self):
        self.booked = []

    def free_slots(self, day: str) -> list[str]:
        """List the free appointments on one day."""
        return [f"{day} 09:00", f"{day} 14:30"]

    def book(self, patient: Patient, slot: str | None = None) -> dict:
        """Book an appointment.

        Args:
            patient: Who is coming.
        """
        self.booked.append(patient.name)
        return {"booked": self.booked, "animal": patient.animal.name}
