/* The hardware layer. Everything outside a processor's own folder is portable C over this. */
#ifndef KIBINET_BOARD_H
#define KIBINET_BOARD_H

#include <stdbool.h>
#include <stdint.h>

#include "kibinet_config.h"

#define TICK_MS 4
#define TICKS(ms) ((ms) / TICK_MS)

#ifdef __AVR__
#include <avr/pgmspace.h>
/* The linker puts .progmem.gcc* first, so text stays in reach of `lpm` behind any weights. */
#define IN_FLASH __attribute__((section(".progmem.gcc_text")))
#define flash_byte(address) pgm_read_byte(address)
/* A spare register tells the virtual board which cycles are the network's. */
#define kibinet_board_computing(yes) (GPIOR0 = (yes))
#else
#define IN_FLASH
#define flash_byte(address) (*(const uint8_t *)(address))
#ifdef ARDUINO
#define kibinet_board_computing(yes) ((void)0)
#else
void kibinet_board_computing(bool yes);
#endif
#endif

#ifdef ARDUINO /* its core has a main of its own */
#define FIRMWARE_MAIN kibinet_firmware_main
int kibinet_firmware_main(void);
#else
#define FIRMWARE_MAIN main
#endif

/* Starts the clock and the serial line. From then on an interrupt, or else the sleep below, stores
   each byte that arrives: kibinet_link_ring[kibinet_link_head++ % LINK_RING] = byte. */
void kibinet_board_init(void);
/* To LINK_BAUD_CLOCK / (divisor + 1). */
void kibinet_board_set_baud(uint8_t divisor);
void kibinet_board_send(uint8_t byte);
uint16_t kibinet_board_ticks(void);
/* Sleeps until the next interrupt, unless kibinet_link_head has already moved on from `head`. */
void kibinet_board_sleep(uint8_t head);

/* Only the applications with an LCD need these. */
#define LCD_CHARACTERS (LCD_COLUMNS * LCD_ROWS)
void kibinet_lcd_init(void);
void kibinet_lcd_show(const char text[LCD_CHARACTERS]);
/* A different number at each call, across power cuts too. */
uint16_t kibinet_board_seed(void);

/* Only a firmware that reads a camera needs these. */
bool kibinet_camera_init(void);
#ifdef __AVR__
/* The frame stays in the camera module, and can be read any number of times, as RGB888. */
#define CAMERA_WIDTH 160
#define CAMERA_HEIGHT 120
bool kibinet_camera_capture(void); /* false if no frame came */
void kibinet_camera_rewind(void *unused);
void kibinet_camera_read(uint8_t *to, uint8_t bytes); /* of one or more whole pixels */
#else
#define CAMERA_WIDTH 320
#define CAMERA_HEIGHT 240
/* RGB565, which lasts until the next call. NULL if no frame came whole. */
const uint8_t *kibinet_camera_frame(void);
#endif

/* Only a build with MODEL_PROFILE needs these. */
void kibinet_profile_finish(void);
void kibinet_board_start_cycles(void);
uint32_t kibinet_board_stop_cycles(void);
uint32_t kibinet_board_stack_peak(void); /* bytes, since kibinet_board_init; 0 if it is not known */

#endif
