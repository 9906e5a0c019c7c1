from django.db import connection


def test_text_search_knows_letters_beyond_ascii(db):
    with connection.cursor() as cursor:
        cursor.execute("SELECT tsvector_to_array(to_tsvector('english', '«Running» café—naïve'))")
        assert cursor.fetchone() == (["café", "naïv", "run"],)
