// Joins an iCEBreaker's synthesised top to standard input and output: a frame in, then its reply out.
// A bit takes four cycles.
module SB_PLL40_PAD #(parameter FEEDBACK_PATH = "", DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0)
    (input PACKAGEPIN, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK);
  assign PLLOUTGLOBAL = PACKAGEPIN, LOCK = 1;
endmodule

module bench;
  localparam STDIN = 32'h8000_0000, STDOUT = 32'h8000_0001, FLAG = 8'h7e;
  reg clk = 0, sent = 1;
  wire pad = clk, rx = sent, button = 1;
  wire tx;
  always #1 clk = !clk;
  top top(.clk12_0__io(pad), .uart_0__rx__io(rx), .uart_0__tx__io(tx), .button_0__io(button));

  integer flags, place, character;
  reg [9:0] bits;
  initial begin
    repeat (1100) @(negedge clk);
    forever begin
      for (flags = 0; flags < 2; flags = flags + (character == FLAG)) begin
        character = $fgetc(STDIN);
        if (character < 0) $finish;
        bits = {1'b1, character[7:0], 1'b0};
        for (place = 0; place < 10; place = place + 1) begin
          sent = bits[place];
          repeat (4) @(negedge clk);
        end
      end
      for (flags = 0; flags < 2; flags = flags + (bits[8:1] == FLAG)) begin
        wait (tx === 0) repeat (2) @(negedge clk);
        for (place = 0; place < 9; place = place + 1) begin
          bits[place] = tx;
          repeat (4) @(negedge clk);
        end
        $fwrite(STDOUT, "%c", bits[8:1]);
      end
      $fflush(STDOUT);
    end
  end
endmodule
