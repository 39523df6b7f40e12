#define COUNT 4
#define AT(p, i) (p)[(i) % COUNT]
typedef struct __attribute__((packed)) { char tag; float4 v; int list[COUNT]; } Item;
typedef union { uint word; uchar bytes[4]; } Word;
typedef float __attribute__((ext_vector_type(2))) Pair;
struct Link { struct Link *next; union { int a; short b; }; };
enum Color { RED, GREEN = 5 };
constant Item FIRST = {'a', (float4)(1.0f), {[1] = 2, 3}};
constant char TEXT[] = "text";
constant int LIMIT = 3;

Item changed(Item item, int by) { item.v.xy += by; return item; }

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(global Item *items, Item given, int n) {
    Word w = {.word = n};
    struct Link link = {&link, {.a = LIMIT}};
    Pair pair = {1, 2};
    int grid[2][COUNT] = {0}, *p = &grid[1][0];
    int4 v = (int4)(n, pair.x, (int2)(w.bytes[1]));
    v[n] = link.next->b + sizeof(Item) + vec_step(v) + TEXT[n];
    AT(items, n) = n > GREEN ? changed(given, *p++) : FIRST;
    items->list[p - grid[0]] = ((Item){1}).tag + (v.lo < v.hi ? v.odd : -v.even).y;
}
