/* The board's end of the serial link; docs/protocol.md specifies the wire.
   Its constants are kibinet/hardware/protocol.py's, by way of kibinet_config.h. */
#ifndef KIBINET_LINK_H
#define KIBINET_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kibinet_config.h"

enum kibinet_link_event { LINK_SILENCE, LINK_PACKET };

extern volatile uint8_t kibinet_link_ring[LINK_RING];
extern volatile uint8_t kibinet_link_head;

/* Whether a byte has come that nothing has read yet. */
bool kibinet_link_has_input(void);
/* Waits for a packet's start or a short silence. Gives an event, or a bare '0' to '5'. */
uint8_t kibinet_link_listen(void);
/* The packet's next bytes, as model_run_stream asks for them. Not 0 if the packet breaks off. */
int kibinet_link_read(void *unused, int8_t *to, size_t count);
/* Whether the packet ends here and its CRC holds. Until then, nothing read may be trusted. */
bool kibinet_link_intact(void);
/* The same, after passing over the rest of the payload. */
bool kibinet_link_skip(void);

void kibinet_link_begin(uint8_t kind, uint8_t tag);
void kibinet_link_put(uint8_t byte);
void kibinet_link_write(const void *bytes, size_t count);
void kibinet_link_end(void);

#endif
