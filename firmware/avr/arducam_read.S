/* The frame's next pixels from an ArduCAM, in the burst that kibinet_camera_rewind began.
   A byte takes 18 cycles on the bus. The one before is meanwhile widened from RGB565 to RGB888,
   with each colour's top bits repeated below it, as the front end itself would. */
#include <avr/io.h>

#include "function.inc"

#define DATA _SFR_IO_ADDR(SPDR)

#define high r18
#define low r19
#define colour r20
#define part r21
#define bytes_left r22
#define zero r23
#define eight r24
#define thirty_two r25

; r25:r24: where to. r22: bytes, three to a pixel. SPDR holds the next byte, before and after.
function kibinet_camera_read
    movw XL, r24
    clr zero
    ldi eight, 8
    ldi thirty_two, 32
1:  in high, DATA
    out DATA, zero
    mul high, eight ; r1 = high >> 5
    mov colour, high
    andi colour, 0xF8
    or colour, r1
    st X+, colour ; red
    mul high, thirty_two ; r0 = high << 5
    mov colour, r0
    lsr high
    andi high, 3
    or colour, high
    rjmp .+0 ; these two make 17 cycles since `out`
    rjmp .+0

    in low, DATA
    out DATA, zero
    mul low, thirty_two ; r1 = low >> 3
    mov part, r1
    andi part, 0x1C
    or colour, part
    st X+, colour ; green
    mul low, eight ; r0 = low << 3
    lsr low
    lsr low
    andi low, 7
    or low, r0
    st X+, low ; blue
    subi bytes_left, 3
    brne 1b
    clr r1
    ret
