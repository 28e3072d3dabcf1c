#include "kibinet_link.h"

#include "kibinet_board.h"
#include "kibinet_crc.h"

enum { BROKEN = 1, ENDED };

#define CREDIT_BYTES (LINK_WINDOW / LINK_CREDITS_PER_WINDOW)
#define SILENCE TICKS(LINK_DIGIT_SILENCE_MS)
#define PATIENCE TICKS(LINK_PATIENCE_MS)

volatile uint8_t kibinet_link_ring[LINK_RING];
volatile uint8_t kibinet_link_head;

static uint8_t tail;
static uint8_t credit_due; /* the value of `tail` that earns the host its next credit */
static bool silent;
static uint16_t received_crc, sent_crc;

static bool is_sign(uint8_t byte)
{
    return (uint8_t)(byte - '0') <= 5;
}

/* Whether kibinet_link_head moves on from `head` in time. */
static bool arrives(uint8_t head, uint8_t ticks)
{
    uint8_t deadline = (uint8_t)(kibinet_board_ticks() + ticks);
    while (kibinet_link_head == head) {
        if ((int8_t)(kibinet_board_ticks() - deadline) >= 0)
            return false;
        kibinet_board_sleep(head);
    }
    return true;
}

bool kibinet_link_has_input(void)
{
    return kibinet_link_head != tail;
}

uint8_t kibinet_link_listen(void)
{
    uint8_t event = LINK_SILENCE;
    while (arrives(tail, SILENCE)) {
        uint8_t byte = kibinet_link_ring[tail++ % LINK_RING];
        /* A serial monitor ends what was typed with a new line. */
        if (byte != '\r' && byte != '\n')
            event = silent && is_sign(byte) ? byte : LINK_SILENCE;
        silent = false;
        if (byte == LINK_START) {
            received_crc = LINK_CRC_START;
            credit_due = tail + CREDIT_BYTES - 1;
            return LINK_PACKET;
        }
    }
    silent = true;
    return event;
}

int kibinet_link_read(void *unused, int8_t *to, size_t count)
{
    (void)unused;
    const int8_t *end = to + count;
    uint8_t flip = 0;
    while (to != end) {
        uint8_t at = tail;
        if (at == kibinet_link_head) {
            if (!arrives(at, PATIENCE))
                return BROKEN;
            continue;
        }
        uint8_t byte = kibinet_link_ring[at % LINK_RING];
        if (byte == LINK_START)
            return BROKEN; /* and it stays in the ring, to begin the next packet */
        tail = ++at;
        if (at == credit_due) {
            credit_due = at + CREDIT_BYTES;
            kibinet_board_send(LINK_CREDIT);
        }
        if (byte == LINK_END)
            return ENDED;
        if (byte == LINK_ESCAPE) {
            flip = LINK_ESCAPED_BIT;
            continue;
        }
        byte ^= flip;
        flip = 0;
        received_crc = crc_add(received_crc, byte);
        *to++ = (int8_t)byte;
    }
#ifdef MODEL_PROFILE
    /* Let the window fill, so that no layer is charged for receiving. */
    while (arrives(kibinet_link_head, SILENCE)) {}
#endif
    return 0;
}

bool kibinet_link_intact(void)
{
    /* A CRC taken over a message and its own CRC is 0. */
    int8_t crc[2];
    return kibinet_link_read(NULL, crc, 2) == 0 && received_crc == 0 &&
           kibinet_link_read(NULL, crc, 1) == ENDED;
}

bool kibinet_link_skip(void)
{
    int8_t byte;
    int stopped;
    while (!(stopped = kibinet_link_read(NULL, &byte, 1))) {}
    return stopped == ENDED && received_crc == 0;
}

void kibinet_link_begin(uint8_t kind, uint8_t tag)
{
    kibinet_board_send(LINK_START);
    sent_crc = LINK_CRC_START;
    kibinet_link_put(kind);
    kibinet_link_put(tag);
}

void kibinet_link_put(uint8_t byte)
{
    sent_crc = crc_add(sent_crc, byte);
    if (is_sign(byte) || (byte >= LINK_START && byte <= LINK_CREDIT)) {
        kibinet_board_send(LINK_ESCAPE);
        byte ^= LINK_ESCAPED_BIT;
    }
    kibinet_board_send(byte);
}

void kibinet_link_write(const void *bytes, size_t count)
{
    for (const uint8_t *next = bytes; count; count--)
        kibinet_link_put(*next++);
}

void kibinet_link_end(void)
{
    uint16_t crc = sent_crc;
    kibinet_link_put((uint8_t)(crc >> 8));
    kibinet_link_put((uint8_t)crc);
    kibinet_board_send(LINK_END);
}
