typedef struct { global int *data; int at; } Cursor;

void put(Cursor c, int value) { c.data[c.at] = value; }

kernel void k(global int *p) {
    Cursor c = {p, 3};
    put(c, 7);
}
