autocmd BufNewFile,BufRead *.tramp setfiletype tramp
